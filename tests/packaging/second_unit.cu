// Linked with both quickstarts' objects in turn: a .cu that uses both back ends must clash with neither.

#include <ragged3d/ragged3d.cuh>

ragged3d::status search_both(const ragged3d::cpu_context& cpu, const ragged3d::cuda_context& gpu,
                             const ragged3d::points_view<float>& points, const ragged3d::knn_outputs<float>& outputs) {
  const ragged3d::status on_cpu = ragged3d::knn(cpu, points, points, {1}, outputs);
  return on_cpu.ok() ? ragged3d::knn(gpu, points, points, {1}, outputs) : on_cpu;
}
