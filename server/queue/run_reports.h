/* Records in a run's jobs what its child or its worker reports, and ends the run when the attempt ends. */
#pragma once
#include "server/queue/run.h"

child_observer run_child_observer(run *r);
assignment_observer run_assignment_observer(run *r);
