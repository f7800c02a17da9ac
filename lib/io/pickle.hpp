#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "io/bytes.hpp"

namespace residua {

/// One object that a pickle describes. Objects may be shared, and may contain themselves.
struct PickleObject {
  enum class Kind {
    none,
    integer,     ///< `integer` and `real`; also a boolean.
    real,        ///< `real`.
    text,        ///< `text`, in UTF-8.
    bytes,       ///< `text`.
    sequence,    ///< `items`: a tuple, list or set.
    dictionary,  ///< `items`: keys and values in turn.
    name,        ///< `text`: a class or function, as "collections.OrderedDict".
    call,        ///< `text` called with `arguments`; then given `items` and `state`.
    reference,   ///< `arguments` tell which object, stored outside the pickle.
  };

  Kind kind = Kind::none;
  std::int64_t integer = 0;
  double real = 0;
  std::string_view text{};
  std::vector<const PickleObject*> items{};
  const PickleObject* arguments = nullptr;
  const PickleObject* state = nullptr;
};

/// The syntax of a Python pickle in protocols 2 to 5. Where Python would import a name or call it,
/// this only records that it would. LibTorch's Unpickler instead builds what it is told to, and
/// drops an OrderedDict's entries.
class Pickle {
 public:
  /// Reads one pickle, and leaves the cursor after it. Texts are views of the cursor's bytes.
  /// Throws InputError.
  explicit Pickle(ByteCursor& cursor);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleObject& root() const { return *root_; }
  const std::deque<PickleObject>& objects() const { return objects_; }

 private:
  class Machine;

  std::deque<PickleObject> objects_;
  std::set<std::string> names_;
  const PickleObject* root_ = nullptr;
};

}  // namespace residua
