// The instructions are those that Python's pickletools module documents.
#include "io/pickle.hpp"

#include <bit>
#include <format>
#include <map>

namespace residua {
namespace {

using Kind = PickleObject::Kind;

/// Bounds the memory that a pickle can ask for, to some hundreds of megabytes.
constexpr int most_instructions = 4'000'000;
constexpr std::size_t longest_name = 200;

enum class Opcode : unsigned char {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

}  // namespace

/// The stack machine. Each instruction makes at most one object, and none recurses.
class Pickle::Machine {
 public:
  Machine(Pickle& pickle, ByteCursor& cursor) : pickle_(pickle), cursor_(cursor) {}

  const PickleObject* run() {
    for (int count = 0; count < most_instructions; ++count) {
      const auto opcode = static_cast<Opcode>(cursor_.number(1));
      if (opcode == Opcode::stop) return top();
      if (!push_constant(opcode) && !combine(opcode) && !keep_books(opcode)) {
        throw fault(std::format("has the unknown instruction {:#x}", static_cast<int>(opcode)));
      }
    }
    throw InputError({.file = cursor_.path(),
                      .cause = std::format("its pickle has over {} parts", most_instructions),
                      .remedy = "save tensors in place of long lists"});
  }

 private:
  bool push_constant(Opcode opcode) {
    switch (opcode) {
      using enum Opcode;
      case none:
        return push({});
      case newfalse:
        return push_integer(0);
      case newtrue:
        return push_integer(1);
      case binint1:
        return push_integer(static_cast<std::int64_t>(cursor_.number(1)));
      case binint2:
        return push_integer(static_cast<std::int64_t>(cursor_.number(2)));
      case binint:
        return push_signed(4);
      case long1:
        return push_signed(static_cast<int>(cursor_.number(1)));
      case binfloat:
        return push_real();
      case short_binstring:
      case short_binunicode:
        return push_counted(Kind::text, 1);
      case binstring:
      case binunicode:
        return push_counted(Kind::text, 4);
      case binunicode8:
        return push_counted(Kind::text, 8);
      case short_binbytes:
        return push_counted(Kind::bytes, 1);
      case binbytes:
        return push_counted(Kind::bytes, 4);
      case binbytes8:
      case bytearray8:
        return push_counted(Kind::bytes, 8);
      case empty_tuple:
      case empty_list:
      case empty_set:
        return push({.kind = Kind::sequence});
      case empty_dict:
        return push({.kind = Kind::dictionary});
      case global: {
        const std::string_view module = cursor_.line();
        return push_name(module, cursor_.line());
      }
      default:
        return false;
    }
  }

  bool combine(Opcode opcode) {
    switch (opcode) {
      using enum Opcode;
      case tuple1:
        return push_sequence(1);
      case tuple2:
        return push_sequence(2);
      case tuple3:
        return push_sequence(3);
      case tuple:
      case frozenset:
        return push_sequence(count_to_mark());
      case append:
        return add_items(1);
      case setitem:
        return add_items(2);
      case appends:
      case additems:
      case setitems:
        return add_items(count_to_mark());
      case binpersid:
        return push({.kind = Kind::reference, .arguments = take(1)[0]});
      case reduce:
      case newobj:
        return push_call(take(2));
      case newobj_ex:
        return push_call(take(3));
      case stack_global: {
        const auto parts = take(2);
        return push_name(parts[0]->text, parts[1]->text);
      }
      case build: {
        const PickleObject* state = take(1)[0];
        top()->state = state;
        return true;
      }
      default:
        return false;
    }
  }

  bool keep_books(Opcode opcode) {
    switch (opcode) {
      using enum Opcode;
      case proto:
        cursor_.take(1);
        break;
      case frame:
        cursor_.take(8);
        break;
      case mark:
        marks_.push_back(stack_.size());
        break;
      case pop:
        take(1);
        break;
      case pop_mark:
        take(count_to_mark());
        break;
      case binput:
        remember(cursor_.number(1));
        break;
      case long_binput:
        remember(cursor_.number(4));
        break;
      case memoize:
        remember(memo_.size());
        break;
      case binget:
        recall(cursor_.number(1));
        break;
      case long_binget:
        recall(cursor_.number(4));
        break;
      default:
        return false;
    }
    return true;
  }

  bool push(PickleObject object) {
    stack_.push_back(&pickle_.objects_.emplace_back(std::move(object)));
    return true;
  }

  bool push_integer(std::int64_t value) {
    return push({.kind = Kind::integer, .integer = value, .real = static_cast<double>(value)});
  }

  /// A number wider than 64 bits is kept as its bytes.
  bool push_signed(int width) {
    if (width > 8) return push({.kind = Kind::bytes, .text = cursor_.take(width)});
    if (width == 0) return push_integer(0);
    const int spare = 64 - 8 * width;
    return push_integer(static_cast<std::int64_t>(cursor_.number(width) << spare) >> spare);
  }

  bool push_real() {
    std::uint64_t bits = 0;
    for (const unsigned char byte : cursor_.take(8)) bits = bits << 8U | byte;
    return push({.kind = Kind::real, .real = std::bit_cast<double>(bits)});
  }

  bool push_counted(Kind kind, int width) {
    return push({.kind = kind, .text = cursor_.take(cursor_.number(width))});
  }

  bool push_name(std::string_view module, std::string_view name) {
    const std::string whole = std::format("{}.{}", module, name);
    if (whole.size() > longest_name) throw fault("has an overlong name");
    return push({.kind = Kind::name, .text = *pickle_.names_.insert(whole).first});
  }

  bool push_sequence(std::size_t count) {
    return push({.kind = Kind::sequence, .items = take(count)});
  }

  bool push_call(const std::vector<const PickleObject*>& parts) {
    const std::string_view callee = parts[0]->kind == Kind::name ? parts[0]->text : "a function";
    return push({.kind = Kind::call, .text = callee, .arguments = parts[1]});
  }

  bool add_items(std::size_t count) {
    const std::vector<const PickleObject*> added = take(count);
    std::vector<const PickleObject*>& items = top()->items;
    items.insert(items.end(), added.begin(), added.end());
    return true;
  }

  void remember(std::uint64_t key) { memo_[key] = top(); }

  void recall(std::uint64_t key) {
    if (!memo_.contains(key)) throw fault("recalls an object that it never stored");
    stack_.push_back(memo_.at(key));
  }

  std::size_t count_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) throw fault("lacks a mark");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  /// Removes the top of the stack, and gives it from the bottom up.
  std::vector<const PickleObject*> take(std::size_t count) {
    if (count > stack_.size()) throw fault("lacks an operand");
    std::vector<const PickleObject*> taken(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  PickleObject* top() const {
    if (stack_.empty()) throw fault("lacks an operand");
    return stack_.back();
  }

  InputError fault(const std::string& what) const {
    return damaged(cursor_.path(), "its pickle " + what);
  }

  Pickle& pickle_;
  ByteCursor& cursor_;
  std::vector<PickleObject*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, PickleObject*> memo_;
};

Pickle::Pickle(ByteCursor& cursor) { root_ = Machine(*this, cursor).run(); }

}  // namespace residua
