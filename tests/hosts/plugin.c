/* A plug-in in C, whose codelet `halve` fails for a negative `sign`. */
#include <taskrun/taskrun.h>

static int halve(const taskrun_block* block, void* context) {
  (void)context;
  double* const values = block->data[0];
  for (int64_t column = 0; column < block->columns; ++column) values[column] /= 2;
  return block->parameters[0] < 0;
}

int taskrun_plugin(void) {
  const taskrun_port port = {.name = "y", .intent = TASKRUN_READ_WRITE, .dimensions = "n"};
  const taskrun_parameter sign = {.name = "sign", .has_default = 1, .default_value = 1};
  return taskrun_add_codelet(&(taskrun_codelet){.name = "halve",
                                                .ports = &port,
                                                .port_count = 1,
                                                .parameters = &sign,
                                                .parameter_count = 1,
                                                .cpu = halve,
                                                .real_type = TASKRUN_FLOAT64,
                                                .is_thread_safe = 1});
}
