/* Job files from text, with no defaults. The caller frees every result. */
#ifndef RANKRUN_TESTS_CONFIG_FIXTURE_H
#define RANKRUN_TESTS_CONFIG_FIXTURE_H

/*
 * What `rankrun run job.yaml ARGUMENTS` comes to, with the file in /jobs: a command line that
 * starts with "rankrun", or else the error. The arguments are shell-style words.
 */
char *job_outcome(const char *yaml, const char *arguments);

#endif
