#include "quadriga/hub/pickle.h"

#include <array>
#include <map>
#include <utility>

#include "quadriga/base/strings.h"

namespace quadriga::pickle {
namespace {

using enum Object::Kind;

// These bound the memory that a file can claim. A tensor takes about 35 steps.
constexpr int64_t kMostSteps = 1 << 22;
constexpr uint64_t kLongestText = 1 << 16;

constexpr uint64_t kNewestProtocol = 5;
constexpr std::string_view kOrderedDict = "collections.OrderedDict";

class Machine {
 public:
  Machine(ByteReader& input, std::deque<Object>& objects, const Document::CheckGlobal& check_global)
      : input_(input), objects_(objects), check_global_(check_global) {}

  const Object* run() {
    constexpr uint64_t kStop = '.';
    for (uint64_t code = input_.number(1); code != kStop; code = input_.number(1)) {
      spend(1);
      step(code);
    }
    return pop();
  }

 private:
  // The names on the right are those of Python's pickletools.
  void step(uint64_t code) {
    // clang-format off
    switch (code) {
      case 0x80: return check_protocol(input_.number(1));       // PROTO
      case 0x95: return input_.skip(8);                         // FRAME
      case '(':  return marks_.push_back(stack_.size());        // MARK
      case 'N':  return push({kNone});                          // NONE
      case 0x88: return push({kInteger, 1});                    // NEWTRUE
      case 0x89: return push({kInteger, 0});                    // NEWFALSE
      case 'K':  return push_unsigned(1);                       // BININT1
      case 'M':  return push_unsigned(2);                       // BININT2
      case 'J':  return push_signed(4);                         // BININT
      case 0x8a: return push_signed(input_.number(1));          // LONG1
      case 'G':  return push_bytes(kNumber, 8);                 // BINFLOAT
      case 'U':                                                 // SHORT_BINSTRING
      case 0x8c: return push_bytes(kText, input_.number(1));    // SHORT_BINUNICODE
      case 'T':                                                 // BINSTRING
      case 'X':  return push_bytes(kText, input_.number(4));    // BINUNICODE
      case ')':                                                 // EMPTY_TUPLE
      case ']':  return push({kSequence});                      // EMPTY_LIST
      case '}':  return push({kDict});                          // EMPTY_DICT
      case 0x85: return wrap(kSequence, 1);                     // TUPLE1
      case 0x86: return wrap(kSequence, 2);                     // TUPLE2
      case 0x87: return wrap(kSequence, 3);                     // TUPLE3
      case 't':  return wrap(kSequence, close_mark());          // TUPLE
      case 'Q':  return wrap(kPersistent, 1);                   // BINPERSID
      case 'a':  return extend(kSequence, 1);                   // APPEND
      case 'e':  return extend(kSequence, close_mark());        // APPENDS
      case 's':  return extend(kDict, 2);                       // SETITEM
      case 'u':  return extend(kDict, close_mark());            // SETITEMS
      case 'q':  return remember(input_.number(1));             // BINPUT
      case 'r':  return remember(input_.number(4));             // LONG_BINPUT
      case 0x94: return remember(memo_.size());                 // MEMOIZE
      case 'h':  return recall(input_.number(1));               // BINGET
      case 'j':  return recall(input_.number(4));               // LONG_BINGET
      case 'c':  return push_global_from_lines();               // GLOBAL
      case 0x93: return push_global_from_stack();               // STACK_GLOBAL
      case 'R':  return push_call();                            // REDUCE
      case 'b':  return drop_attributes();                      // BUILD
      default:   fail(cat("the operation ", code, ", which no state dict has"));
    }
    // clang-format on
  }

  [[noreturn]] void fail(const std::string& found) const {
    throw Damage(cat("before byte ", input_.position(), ", the pickle has ", found));
  }

  void spend(int64_t steps) {
    steps_ += steps;
    if (steps_ > kMostSteps) fail(cat("over ", counted(kMostSteps, "operation")));
  }

  void check_protocol(uint64_t protocol) const {
    if (protocol > kNewestProtocol) fail(cat("the unknown protocol ", protocol));
  }

  void need(size_t count) const {
    const size_t floor = marks_.empty() ? 0 : marks_.back();
    if (stack_.size() - floor < count) fail("an operation that lacks its operands");
  }

  Object* top() const {
    need(1);
    return stack_.back();
  }

  std::vector<Object*> take(size_t count) {
    need(count);
    std::vector<Object*> taken(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return taken;
  }

  Object* pop() { return take(1).front(); }
  void push(Object object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }

  // The number of objects above the mark.
  size_t close_mark() {
    if (marks_.empty()) fail("the end of a group that never began");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void push_bytes(Object::Kind kind, uint64_t count) {
    if (count > kLongestText) fail(cat("a string of ", count, " bytes"));
    push({.kind = kind, .text = std::string(input_.bytes(count))});
  }

  void push_unsigned(size_t width) { push({kInteger, static_cast<int64_t>(input_.number(width))}); }

  void push_signed(size_t width) {
    if (width > sizeof(int64_t)) return push_bytes(kNumber, width);
    if (width == 0) return push({kInteger, 0});
    const size_t spare_bits = 64 - 8 * width;
    push({kInteger, static_cast<int64_t>(input_.number(width) << spare_bits) >> spare_bits});
  }

  void wrap(Object::Kind kind, size_t count) { push({.kind = kind, .items = take(count)}); }

  void extend(Object::Kind kind, size_t count) {
    if (kind == kDict && count % 2 != 0) fail("a key without a value");
    const std::vector<Object*> added = take(count);
    Object& target = *top();
    target.as(kind);
    target.items.append_range(added);
  }

  void remember(uint64_t key) { memo_[key] = top(); }

  void recall(uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("a reference to nothing");
    stack_.push_back(found->second);
  }

  std::string read_line() {
    std::string line;
    while (!line.ends_with('\n')) {
      if (line.size() > kLongestText) fail("a name without an end");
      line += input_.bytes(1);
    }
    line.pop_back();
    return line;
  }

  void push_global(const std::string& name) {
    if (name != kOrderedDict) check_global_(name);
    push({.kind = kGlobal, .text = name});
  }

  void push_global_from_lines() {
    const std::string module = read_line();
    push_global(module + "." + read_line());
  }

  void push_global_from_stack() {
    const std::vector<Object*> parts = take(2);
    push_global(parts[0]->as(kText).text + "." + parts[1]->as(kText).text);
  }

  void push_call() {
    Object* arguments = pop();
    const std::string& name = pop()->as(kGlobal).text;
    if (name != kOrderedDict) return push({.kind = kCall, .text = name, .items = {arguments}});
    Object dict{kDict};
    if (!arguments->as(kSequence).items.empty()) {  // Python 2 passes a list of pairs
      for (const Object* pair : arguments->at(0).as(kSequence).items) {
        spend(1);
        if (pair->as(kSequence).items.size() != 2) fail("a key without a value");
        dict.items.append_range(pair->items);
      }
    }
    push(std::move(dict));
  }

  // A state dict's `_metadata`, which holds the versions of its modules.
  void drop_attributes() {
    pop();
    top()->as(kDict);
  }

  ByteReader& input_;
  std::deque<Object>& objects_;
  const Document::CheckGlobal& check_global_;
  std::vector<Object*> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, Object*> memo_;
  int64_t steps_ = 0;
};

const char* describe(Object::Kind kind) {
  constexpr std::array kNames{"None",   "an integer", "a number", "a string", "a sequence",
                              "a dict", "a global",   "a call",   "a storage"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace

const Object& Object::as(Kind wanted) const {
  if (kind == wanted) return *this;
  throw Damage(cat("expected ", describe(wanted), " in the pickle, found ", describe(kind)));
}

const Object& Object::at(size_t index) const {
  if (index < as(kSequence).items.size()) return *items[index];
  throw Damage(cat("expected over ", index, " items in the pickle, found ", items.size()));
}

Document::Document(ByteReader& input, const CheckGlobal& check_global)
    : root_(Machine(input, objects_, check_global).run()) {}

}  // namespace quadriga::pickle
