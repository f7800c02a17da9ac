#pragma once

namespace residua {

/// Lets HDF5 read what h5py writes with compression="lzf", a filter that HDF5 itself lacks.
void register_lzf_reading();

}  // namespace residua
