/* A plug-in whose codelet `toil` adds each point's number to y, and takes its time. The environment
 * makes one of mpirun's ranks slow, or makes it fail or die. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <taskrun/taskrun.h>
#include <time.h>

static int is_this_rank(const char* variable) {
  const char* const named = getenv(variable);
  const char* const own = getenv("OMPI_COMM_WORLD_RANK");
  return named != NULL && own != NULL && (strcmp(named, own) == 0 || strcmp(named, "all") == 0);
}

static int toil(const taskrun_block* block, void* context) {
  static int calls = 0;
  (void)context;
  double* const values = block->data[0];
  for (int64_t column = 0; column < block->columns; ++column)
    values[column] += (double)(block->first_column + column);
  const struct timespec pause = {0, (long)block->parameters[0]};
  for (int turn = 0; turn <= is_this_rank("TOIL_SLOW"); ++turn) nanosleep(&pause, NULL);
  if (++calls < 50) return 0;
  if (is_this_rank("TOIL_DIES")) raise(SIGKILL);
  return is_this_rank("TOIL_FAILS");
}

int taskrun_plugin(void) {
  const taskrun_port port = {.name = "y", .intent = TASKRUN_READ_WRITE, .dimensions = "n"};
  const taskrun_parameter pause = {.name = "nanoseconds", .has_default = 1, .default_value = 2e5};
  return taskrun_add_codelet(&(taskrun_codelet){.name = "toil",
                                                .ports = &port,
                                                .port_count = 1,
                                                .parameters = &pause,
                                                .parameter_count = 1,
                                                .cpu = toil,
                                                .real_type = TASKRUN_FLOAT64});
}
