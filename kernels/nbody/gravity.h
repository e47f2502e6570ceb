/* Softened gravity on a device's memory. The calls may return before they are done. */
#ifndef KERNELS_NBODY_GRAVITY_H
#define KERNELS_NBODY_GRAVITY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SOFTENING_SQUARED 0.01F
#define TIME_STEP 0.01F

/* A position with its mass, or a velocity or an acceleration. */
struct quad {
    float x;
    float y;
    float z;
    float mass;
};

struct group {
    const struct quad *bodies;
    struct quad *accelerations;
    int64_t count; /* may be 0 */
};

struct gravity {
    /* Adds to both groups what each pair with a body from either does. If the two are the same
     * group, each pair within it counts once. */
    void (*attract)(struct group first, struct group second);
    void (*add)(struct quad *sums, const struct quad *terms, int64_t count);
    /* One step of symplectic Euler. */
    void (*advance)(struct quad *moved, const struct quad *bodies, struct quad *velocities,
                    const struct quad *accelerations, int64_t count);
};

extern const struct gravity gravity_cpu;
extern const struct gravity gravity_gpu;

#ifdef __cplusplus
}
#endif

#endif
