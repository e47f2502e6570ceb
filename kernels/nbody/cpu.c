#include "nbody/gravity.h"

#include <math.h>

static void attract(struct group first, struct group second)
{
    for (int64_t index = 0; index < first.count; index++) {
        const struct quad body = first.bodies[index];
        double sum_x = 0;
        double sum_y = 0;
        double sum_z = 0;
        for (int64_t other = first.bodies == second.bodies ? index + 1 : 0; other < second.count;
             other++) {
            const struct quad partner = second.bodies[other];
            const float dx = partner.x - body.x;
            const float dy = partner.y - body.y;
            const float dz = partner.z - body.z;
            const float squared = dx * dx + dy * dy + dz * dz + SOFTENING_SQUARED;
            const float pull = 1 / (squared * sqrtf(squared));
            sum_x += partner.mass * pull * dx;
            sum_y += partner.mass * pull * dy;
            sum_z += partner.mass * pull * dz;
            second.accelerations[other].x -= body.mass * pull * dx;
            second.accelerations[other].y -= body.mass * pull * dy;
            second.accelerations[other].z -= body.mass * pull * dz;
        }
        first.accelerations[index].x += (float)sum_x;
        first.accelerations[index].y += (float)sum_y;
        first.accelerations[index].z += (float)sum_z;
    }
}

static void add(struct quad *sums, const struct quad *terms, int64_t count)
{
    for (int64_t index = 0; index < count; index++) {
        sums[index].x += terms[index].x;
        sums[index].y += terms[index].y;
        sums[index].z += terms[index].z;
    }
}

static void advance(struct quad *moved, const struct quad *bodies, struct quad *velocities,
                    const struct quad *accelerations, int64_t count)
{
    for (int64_t index = 0; index < count; index++) {
        struct quad *velocity = &velocities[index];
        velocity->x += TIME_STEP * accelerations[index].x;
        velocity->y += TIME_STEP * accelerations[index].y;
        velocity->z += TIME_STEP * accelerations[index].z;
        moved[index] = (struct quad){bodies[index].x + TIME_STEP * velocity->x,
                                     bodies[index].y + TIME_STEP * velocity->y,
                                     bodies[index].z + TIME_STEP * velocity->z, bodies[index].mass};
    }
}

const struct gravity gravity_cpu = {attract, add, advance};
