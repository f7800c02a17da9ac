#include "io/hdf5_lifetime.hpp"

#include <hdf5.h>

namespace residua {

void keep_hdf5_running() {
  H5dont_atexit();
  H5open();
}

}  // namespace residua
