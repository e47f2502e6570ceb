/* The batch script for a job file, from its `slurm` section and its size. */
#ifndef RANKRUN_CONFIG_SBATCH_H
#define RANKRUN_CONFIG_SBATCH_H

#include "config/recipe.h"

struct sbatch_request {
    const struct recipe *recipe;
    struct scope scope; /* of the largest launch, whose ranks may be 0 */
    bool shares_gpus;
    const struct strvec *command; /* what the script runs */
};

/* NULL on error; else the caller frees it. Sets *asks_for_gpus. */
char *sbatch_script(const struct sbatch_request *request, bool *asks_for_gpus, struct error *error);

#endif
