/* The server's log: one line on standard error for each thing that happens, with the time in UTC. */
#pragma once

/* Users' text may go into it: whatever would not print is replaced, so a line stays one line. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
