#pragma once

namespace ragged3d {

/// How distance is measured. Every step is rounded in the points' type and never fused, on every back end.
enum class metric {
  l1,    ///< (|dx| + |dy|) + |dz|
  l2,    ///< (dx*dx + dy*dy) + dz*dz. Distances come back squared; a radius is never given squared.
  linf,  ///< max(|dx|, |dy|, |dz|)
};

}  // namespace ragged3d
