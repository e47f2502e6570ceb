/* The part of a machine that hwloc knows. */
#ifndef RANKRUN_PLACEMENT_TOPOLOGY_H
#define RANKRUN_PLACEMENT_TOPOLOGY_H

#include "placement/machine.h"

/*
 * From an XML file, or from this node if xml_path is NULL. The GPUs are all that the PCI bus shows,
 * permitted or not. Changes the environment, so it is for a child process. NULL on error.
 */
struct machine *topology_read(const char *xml_path, struct error *error);

#endif
