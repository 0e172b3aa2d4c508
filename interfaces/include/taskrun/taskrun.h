/* taskrun for a C host. Each function is that of the same name in taskrun.hpp, and
 * docs/embedding.md is the guide. None aborts or throws: each gives a status, and after a failure
 * taskrun_error says why. */
#ifndef TASKRUN_H
#define TASKRUN_H

/* NOLINTBEGIN(modernize-*) */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As the command's exit status. */
enum { TASKRUN_OK = 0, TASKRUN_RUN_FAILED = 1, TASKRUN_BAD_INPUT = 2 };
enum { TASKRUN_FLOAT32 = 1, TASKRUN_FLOAT64 = 2, TASKRUN_INT32 = 3 };
enum { TASKRUN_READ = 1, TASKRUN_WRITE = 2, TASKRUN_READ_WRITE = 3 };
/* Flags of an array. With TASKRUN_FORTRAN_ORDER, the first index runs fastest. */
enum { TASKRUN_SHARED = 0, TASKRUN_RESIDENT = 1, TASKRUN_READ_ONLY = 2, TASKRUN_FORTRAN_ORDER = 4 };

/* A number in the guise of a pointer, so that a stale one is an error and no crash. */
typedef struct taskrun_job taskrun_job;

/* Of the calling thread's last failure. It lasts until the next. */
const char* taskrun_error(void);
const char* taskrun_version(void);

/* `graph` is a shipped graph's name or a path. */
int taskrun_create(const char* graph, taskrun_job** job);
/* `text` is as in a .txtpb file, and `name` is what errors call it. */
int taskrun_create_from_text(const char* name, const char* text, taskrun_job** job);
/* The job ends even if this reports the failure of a started run. */
int taskrun_destroy(taskrun_job* job);

int taskrun_option(taskrun_job* job, const char* name, const char* value);
int taskrun_set(taskrun_job* job, const char* name, double value);
int taskrun_set_text(taskrun_job* job, const char* name, const char* text);
int taskrun_get(taskrun_job* job, const char* name, double* value);

typedef struct {
  void* data; /* in host or GPU memory */
  int type;
  int rank;
  const int64_t* shape;
  const int64_t* strides; /* in elements; null for a dense array */
  int flags;
} taskrun_array;

int taskrun_bind(taskrun_job* job, const char* buffer, const taskrun_array* array);
int taskrun_unbind(taskrun_job* job, const char* buffer);
int taskrun_acquire(taskrun_job* job, const char* buffer, int intent);
int taskrun_read(taskrun_job* job, const char* buffer, const taskrun_array* array);
int taskrun_fill(taskrun_job* job);
int taskrun_use_stream(taskrun_job* job, void* stream);
int taskrun_use_communicator(taskrun_job* job, int handle);
/* `first` may be null. */
int taskrun_own(taskrun_job* job, const char* dimension, int64_t points, int64_t* first);

int taskrun_curve_order(const double* coordinates, int axes, int64_t points, int64_t* order);
/* `weights` may be null. */
int taskrun_partition(const double* coordinates, int axes, int64_t points, const double* weights,
                      const double* shares, int share_count, int32_t* parts);

int taskrun_plan(taskrun_job* job);
int taskrun_save_plan(taskrun_job* job, const char* path);
int taskrun_run(taskrun_job* job);
int taskrun_start(taskrun_job* job);
int taskrun_wait(taskrun_job* job);

typedef struct {
  double seconds, joules;
  double predicted_seconds, predicted_joules;
  int64_t bytes_moved, bytes_copied, plans;
  int joules_are_measured;
  const char* json; /* it lasts until the calling thread's next report */
} taskrun_report;

int taskrun_get_report(taskrun_job* job, taskrun_report* report);
int taskrun_save_report(taskrun_job* job, const char* path);

/* Codelets of the host's own; see codelet.hpp. */

typedef struct {
  void* const* data; /* by port */
  const int64_t* rows;
  const double* parameters;
  int64_t nproma, first_column, columns, blocks;
  int port_count, parameter_count;
  int real_type;
  void* stream;
} taskrun_block;

/* Any result but 0 fails the run. */
typedef int (*taskrun_callback)(const taskrun_block* block, void* context);

typedef struct {
  const char* name;
  int intent;
  const char* dimensions; /* such as "level,column", which null means too; "" for a scalar */
  const char* unit;       /* or null */
  int is_integer;
} taskrun_port;

typedef struct {
  const char* name;
  int has_default;
  double default_value;
} taskrun_parameter;

typedef struct {
  const char* name;
  const taskrun_port* ports;
  int port_count;
  const taskrun_parameter* parameters;
  int parameter_count;
  taskrun_callback cpu, cuda; /* either may be null */
  void* context;
  int real_type;      /* 0: either */
  int is_thread_safe; /* else `cpu` gets one block at a time */
  double flops;
} taskrun_codelet;

int taskrun_add_codelet(const taskrun_codelet* codelet);
int taskrun_add_plugin(const char* path);

/* A plug-in may define this to add its codelets, and gives 0. */
int taskrun_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
