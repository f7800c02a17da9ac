#pragma once

namespace residua {

/// HDF5 crashes when it shuts down after failing to close a file, as on a full disk. It would do so
/// at exit, or in MPI_Finalize if it was started after MPI. This starts it so that it never shuts
/// down, which suits a program that closes its own files, but not one that shares HDF5 with h5py.
void keep_hdf5_running();

}  // namespace residua
