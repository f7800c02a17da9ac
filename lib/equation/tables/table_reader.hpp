#pragma once

#include <memory>
#include <string>
#include <vector>

#include "equation/problem.hpp"
#include "equation/tables/table.hpp"

namespace residua {

/// One entry of [tables], whose file is attached to the settings; see io/attachments.hpp. Throws
/// InputError.
std::shared_ptr<const Table> read_table(const Settings& tables, const std::string& name,
                                        const std::vector<Axis>& axes);

}  // namespace residua
