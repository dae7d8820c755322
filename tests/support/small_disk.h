/* A disk that a test can fill. */
#pragma once
#include <stdbool.h>

/* Mounts one that only this program and its later children see. The program enters a namespace for good, and
 * must have no second thread. False where a kernel does not allow it. */
bool small_disk_mount(const char *folder, int mib);
void small_disk_unmount(const char *folder);

/* Adds to the file until the disk has only so much room. */
void small_disk_fill(const char *file, int spared_kib);
