/* Where the front end listens for the agents on other nodes. */
#ifndef RANKRUN_LAUNCH_PORTS_H
#define RANKRUN_LAUNCH_PORTS_H

#include "control/hub.h"
#include "options/settings.h"

/* Has the hub listen where the settings allow, and adds "ADDRESS/PORT" for each way in. */
bool ports_open(struct hub *hub, const struct settings *settings, struct strvec *endpoints,
                struct error *error);

#endif
