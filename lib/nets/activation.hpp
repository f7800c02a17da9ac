#pragma once

namespace residua {

enum class Activation {
  none,
  tanh,
  sine,
  waves,  ///< z -> [cos z, sin z], which doubles the width.
};

}  // namespace residua
