/* beambaked worker: takes tasks from the queue, and has confined helpers do them. */
#pragma once
#include "server/options.h"

/* Returns only for what waiting will not cure, such as a wrong token. SIGTERM and SIGINT end the process, and
 * give its task back. */
status worker_serve(const options *o, error *err);
