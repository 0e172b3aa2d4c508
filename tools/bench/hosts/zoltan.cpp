// Times Zoltan's Hilbert partitioner on one rank, and prints its median seconds.
//
//   bench-zoltan FILE_OF_POINTS PARTS
#include <mpi.h>
#include <zoltan.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <vector>

#include "runtime/stopwatch.hpp"

namespace {

// Three coordinates and a weight for each.
const double* point_at(void* points, size_t index) {
  return static_cast<std::vector<double>*>(points)->data() + 4 * index;
}

int count_points(void* points, int* error) {
  *error = ZOLTAN_OK;
  return static_cast<int>(static_cast<std::vector<double>*>(points)->size() / 4);
}

void list_points(void* points, int, int, ZOLTAN_ID_PTR ids, ZOLTAN_ID_PTR, int weighs,
                 float* weights, int* error) {
  const int count = count_points(points, error);
  std::iota(ids, ids + count, 0);
  for (int point = 0; weighs > 0 && point < count; ++point)
    weights[point] = static_cast<float>(point_at(points, point)[3]);
}

int count_axes(void*, int* error) {
  *error = ZOLTAN_OK;
  return 3;
}

// NOLINTNEXTLINE(readability-non-const-parameter): Zoltan's type
void place_points(void* points, int, int, int count, ZOLTAN_ID_PTR ids, ZOLTAN_ID_PTR, int,
                  double* places, int* error) {
  *error = ZOLTAN_OK;
  for (std::ptrdiff_t at = 0; at < count; ++at)
    std::copy_n(point_at(points, ids[at]), 3, places + 3 * at);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::vector<double> points(std::filesystem::file_size(argv[1]) / sizeof(double));
  std::ifstream(argv[1], std::ios::binary)
      .read(reinterpret_cast<char*>(points.data()),
            std::ssize(points) * std::int64_t{sizeof(double)});
  MPI_Init(&argc, &argv);
  float version = 0;
  Zoltan_Initialize(argc, argv, &version);
  Zoltan_Struct* zoltan = Zoltan_Create(MPI_COMM_SELF);
  for (const auto& [name, value] : {std::pair<const char*, const char*>("DEBUG_LEVEL", "0"),
                                    {"LB_METHOD", "HSFC"},
                                    {"NUM_GLOBAL_PARTS", argv[2]},
                                    {"NUM_LID_ENTRIES", "0"},
                                    {"OBJ_WEIGHT_DIM", "1"},
                                    {"IMBALANCE_TOL", "1.01"},
                                    {"RETURN_LISTS", "PARTS"},
                                    {"REMAP", "0"},
                                    {"CHECK_GEOM", "0"}})
    Zoltan_Set_Param(zoltan, name, value);
  Zoltan_Set_Num_Obj_Fn(zoltan, count_points, &points);
  Zoltan_Set_Obj_List_Fn(zoltan, list_points, &points);
  Zoltan_Set_Num_Geom_Fn(zoltan, count_axes, nullptr);
  Zoltan_Set_Geom_Multi_Fn(zoltan, place_points, &points);

  int status = ZOLTAN_OK;
  const double seconds = taskrun::median_seconds(3, [&] {
    struct List {
      int count = 0;
      ZOLTAN_ID_PTR ids = nullptr, local_ids = nullptr;
      int *ranks = nullptr, *parts = nullptr;
    } in, out;
    int changes = 0;
    int id_entries = 0;
    int local_entries = 0;
    status |= Zoltan_LB_Partition(zoltan, &changes, &id_entries, &local_entries, &in.count, &in.ids,
                                  &in.local_ids, &in.ranks, &in.parts, &out.count, &out.ids,
                                  &out.local_ids, &out.ranks, &out.parts);
    Zoltan_LB_Free_Part(&out.ids, &out.local_ids, &out.ranks, &out.parts);
  });
  std::printf("%g\n", seconds);
  Zoltan_Destroy(&zoltan);
  MPI_Finalize();
  return status == ZOLTAN_OK ? 0 : 1;
}
