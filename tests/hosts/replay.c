/* replay-c PLAN INPUT: replays a plan of physics on 100 columns in blocks of 24, and writes its
 * temperature to state.raw as it lies in memory. */
#include <stdio.h>
#include <taskrun/taskrun.h>

static double temperature[5][137][24];

int main(int argc, char** argv) {
  const int64_t shape[] = {5, 137, 24};
  const taskrun_array array = {temperature, TASKRUN_FLOAT64, 3, shape, NULL, TASKRUN_SHARED};
  taskrun_job* job = NULL;
  if (argc != 3 || taskrun_create("physics", &job) || taskrun_option(job, "plan", argv[1]) ||
      taskrun_option(job, "input", argv[2]) || taskrun_set(job, "columns", 100) ||
      taskrun_set(job, "steps", 2) || taskrun_bind(job, "PT", &array) || taskrun_fill(job) ||
      taskrun_run(job) || taskrun_destroy(job)) {
    fprintf(stderr, "%s\n", taskrun_error());
    return 1;
  }
  FILE* const file = fopen("state.raw", "wb");
  return fwrite(temperature, sizeof temperature, 1, file) != 1 || fclose(file) != 0;
}
