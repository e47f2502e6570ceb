/* An mpirun that gives up on a dead node can leave its ssh behind, which would wait for hours. */
#ifndef RANKRUN_LAUNCH_STRAYS_H
#define RANKRUN_LAUNCH_STRAYS_H

/* From now on, this process adopts what its descendants leave running. */
struct strays *strays_create(void);
/* Kills those. */
void strays_destroy(struct strays *strays);

#endif
