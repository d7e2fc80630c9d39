#include "quadriga/tables/language.h"

namespace quadriga::tables {
namespace {

constexpr std::string_view kComparing =
    "than after before over under above below since prior until between within top past beyond "
    "exceed exceeded topped more less fewer later earlier previous higher lower better ahead "
    "behind "
    "greater";
constexpr std::string_view kBounding =
    "least most more less top between from through since until within up above below higher lower "
    "better greater fewer";
constexpr std::string_view kExtreme =
    "*est most least top best worst maximum minimum max min more less fewer higher lower longer "
    "shorter larger smaller bigger older younger faster slower taller greater better earlier later "
    "first last recent recently peak";
constexpr std::string_view kAfter =
    "next after below following follows followed behind under succeeded later";
constexpr std::string_view kBefore =
    "previous before above prior preceding preceded precedes ahead previously earlier";
constexpr std::string_view kDiffering =
    "difference differences between than more less fewer longer apart gap range after before";

constexpr std::array<Signature, kFunctions> signatures() {
  using enum Type;
  using enum Role;
  return {{
      {"filter", kNarrows, {kCells, kNone}, ""},
      {"exclude",
       kNarrows,
       {kCells, kNone},
       "not other besides except aside excluding non t another also apart without"},
      {"either",
       kNarrows,
       {kCells, kCells},
       "or and between than both combined versus vs compared"},
      {"equal", kNarrows, {kOrderedColumn, kValue}, ""},
      {"greater", kNarrows, {kOrderedColumn, kBound}, kComparing},
      {"less", kNarrows, {kOrderedColumn, kBound}, kComparing},
      {"at_least", kNarrows, {kOrderedColumn, kValue}, kBounding},
      {"at_most", kNarrows, {kOrderedColumn, kValue}, kBounding},
      {"blank", kNarrows, {kTextColumn, kNone}, "no not t without none zero never blank missing"},
      {"filled", kNarrows, {kTextColumn, kNone}, "any have has had with listed"},
      {"next", kMoves, {kNone, kNone}, kAfter},
      {"previous", kMoves, {kNone, kNone}, kBefore},
      {"below", kMoves, {kNone, kNone}, kAfter},
      {"above", kMoves, {kNone, kNone}, kBefore},
      {"same", kMoves, {kTextColumn, kNone}, "same tied equal also besides other share shares"},
      {"argmax", kPicks, {kOrderedColumn, kNone}, kExtreme},
      {"argmin", kPicks, {kOrderedColumn, kNone}, kExtreme},
      {"first",
       kPicks,
       {kNone, kNone},
       "first top 1st earliest oldest earlier before best start begin"},
      {"last",
       kPicks,
       {kNone, kNone},
       "last final bottom latest recent recently newest later after current"},
      {"select", kAnswers, {kTextColumn, kNone}, ""},
      {"mode", kAnswers, {kTextColumn, kNone}, "most more majority common often frequently *est"},
      {"rarest", kAnswers, {kTextColumn, kNone}, "least fewest less fewer once only"},
      {"number", kAnswers, {kNumberColumn, kNone}, ""},
      {"count", kAnswers, {kNone, kNone}, "many number total count amount often"},
      {"count_distinct",
       kAnswers,
       {kTextColumn, kNone},
       "many number total count different unique distinct"},
      {"count_difference", kAnswers, {kCells, kCells}, kDiffering},
      {"sum",
       kAnswers,
       {kNumberColumn, kNone},
       "total combined sum together altogether all many overall"},
      {"average", kAnswers, {kNumberColumn, kNone}, "average mean"},
      {"difference", kAnswers, {kNumberColumn, kNone}, kDiffering},
      {"gap", kAnswers, {kNumberColumn, kNumberColumn}, "difference than long by margin between"},
      {"add", kAnswers, {kNumberColumn, kNumberColumn}, "total combined sum together and both"},
  }};
}

constexpr std::array kSignatures = signatures();

}  // namespace

const Signature& signature_of(Function function) {
  return kSignatures[static_cast<size_t>(function)];
}

bool accepts(Type parameter, Type argument, Type before) {
  using enum Type;
  if (parameter == kOrderedColumn) return argument == kNumberColumn || argument == kDateColumn;
  if (parameter == kBound && argument == kCells) return true;
  if (parameter == kBound || parameter == kValue) {
    return argument == (before == kDateColumn ? kDate : kNumber);
  }
  return parameter == argument;
}

std::vector<Call> calls_of(const Program& program, std::span<const Type> entities) {
  std::vector<Call> calls;
  for (auto next = program.begin(); next != program.end();) {
    if (*next < 0 || *next >= kFunctions) return {};
    Call& call = calls.emplace_back(static_cast<Function>(*next++));
    const Signature& signature = signature_of(call.function);
    Type before = Type::kNone;
    for (int place = 0; place < signature.arity(); ++place) {
      if (next == program.end() || *next < kFunctions) return {};
      const int32_t entity = call.arguments[place] = *next++ - kFunctions;
      if (entity >= std::ssize(entities) ||
          !accepts(signature.parameters[place], entities[entity], before)) {
        return {};
      }
      before = entities[entity];
    }
    if ((signature.role == Role::kAnswers) != (next == program.end())) return {};
  }
  return calls;
}

std::string literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result + '"';
}

}  // namespace quadriga::tables
