#include <ragged3d/interop/eigen.hpp>

#include "support/searches.hpp"

namespace {

template <class T>
using row_major = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace

TEST_CASE("Eigen's layouts are searched in place") {
  const Eigen::Matrix4Xd columns = Eigen::Matrix4Xd::Random(4, 200);
  const row_major<double> rows = columns.transpose();
  std::vector<Eigen::Vector3d> triples;
  std::vector<Eigen::Vector4d> quadruples;
  for (const auto& column : columns.colwise()) {
    triples.emplace_back(column.head<3>());
    quadruples.emplace_back(column);
  }

  for (const auto& view : {ragged3d::points_in_columns(columns.topRows(3)), ragged3d::points_in_rows(rows.leftCols(3)),
                           ragged3d::points_of(triples), ragged3d::points_of(quadruples)}) {
    row_major<std::int64_t> indices(200, 2);
    row_major<double> distances(200, 2);
    Eigen::VectorXi counts(200);
    REQUIRE_OK(
        ragged3d::knn(ragged3d::cpu_context{}, view, view, {2},
                      {ragged3d::as_output(indices), ragged3d::as_output(distances), ragged3d::as_output(counts)}));
    CHECK(counts == Eigen::VectorXi::Constant(200, 2));
    for (Eigen::Index query = 0; query < 200; ++query) {
      Eigen::RowVectorXd apart = (columns.topRows(3).colwise() - triples[query]).colwise().squaredNorm();
      apart[query] = HUGE_VAL;
      Eigen::Index nearest = 0;
      apart.minCoeff(&nearest);
      REQUIRE(indices(query, 1) == nearest);
    }
  }
}
