#include "nbody/gravity.h"

#include <math.h>

static void attract(struct quad *accelerations, const struct quad *bodies, int64_t count,
                    const struct quad *sources, int64_t source_count)
{
    for (int64_t index = 0; index < count; index++) {
        const struct quad body = bodies[index];
        double sum_x = 0;
        double sum_y = 0;
        double sum_z = 0;
        for (const struct quad *source = sources; source < sources + source_count; source++) {
            const float dx = source->x - body.x;
            const float dy = source->y - body.y;
            const float dz = source->z - body.z;
            const float squared = dx * dx + dy * dy + dz * dz + SOFTENING_SQUARED;
            const float pull = source->mass / (squared * sqrtf(squared));
            sum_x += pull * dx;
            sum_y += pull * dy;
            sum_z += pull * dz;
        }
        accelerations[index].x += (float)sum_x;
        accelerations[index].y += (float)sum_y;
        accelerations[index].z += (float)sum_z;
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

const struct gravity gravity_cpu = {attract, advance};
