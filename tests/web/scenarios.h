/* Runs the page's scenarios, which scenarios.js describes, from a test program. */
#pragma once
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <sys/wait.h>

/* Those that draw no result, and so are cheap. */
#define UNDRAWN_SCENARIOS "(connection|files|order|queue)/"

static inline void scenarios_run(const char *pattern)
{
    process node = process_start(ARGS("node", "tests/web/scenarios.js", program_path(".").text, pattern));
    siginfo_t end; /* each scenario has its own deadlines, and together they may outlast process_finish's */
    assert_int_equal(waitid(P_PID, (id_t)node.pid, &end, WEXITED | WNOWAIT), 0);
    outcome run = process_finish(&node);
    fputs(run.out, stdout); /* print_message would cut it short */
    fputs(run.err, stderr);
    assert_int_equal(run.exit_status, 0);
    outcome_free(&run);
}
