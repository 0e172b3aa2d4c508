// StarPU never frees the 48 bytes that head each worker's queue. LeakSanitizer looks for this name.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:_starpu_push_local_task"; }
