#include "quadriga/library/sources.h"

#include <deque>
#include <utility>

#include "quadriga/base/error.h"

namespace quadriga {
namespace {

using Cursor = ExampleSource::Cursor;

constexpr size_t kExamplesInMessage = 32;

class SharedPass {
 public:
  SharedPass(std::function<Cursor()> open_own, Communicator& workers)
      : open_own_(std::move(open_own)), workers_(workers) {}

  std::optional<Example> operator()() {
    if (ready_.empty() && !has_ended_) receive(workers_.on_first([&] { return read(); }));
    if (ready_.empty() && !fault_.empty()) {
      const size_t end = fault_.rfind("\n  ");
      throw UserError(fault_.substr(0, end), fault_.substr(end + 3));
    }
    if (ready_.empty()) return std::nullopt;
    Example example = std::move(ready_.front());
    ready_.pop_front();
    return example;
  }

 private:
  // The loop saves before it stops at a UserError, so all have to meet one together.
  Value read() {
    Value::List examples;
    std::string fault;
    try {
      if (!own_) own_ = open_own_();
      while (examples.size() < kExamplesInMessage) {
        const std::optional<Example> one = own_();
        if (!one) break;
        examples.emplace_back(
            Value::List{one->id, one->tokens, one->data, static_cast<int64_t>(one->hash)});
      }
    } catch (const UserError& error) {
      fault = error.what();
    }
    return Value::Map{{"examples", std::move(examples)}, {"fault", fault}};
  }

  void receive(const Value& message) {
    for (const Value& example : message.at("examples").as<Value::List>()) {
      const auto& parts = example.as<Value::List>();
      ready_.push_back({parts[0].as<int64_t>(), parts[1].as<int64_t>(), parts[2],
                        static_cast<uint64_t>(parts[3].as<int64_t>())});
    }
    has_ended_ = ready_.size() < kExamplesInMessage;
    fault_ = message.at("fault").as<std::string>();
  }

  std::function<Cursor()> open_own_;
  Communicator& workers_;
  Cursor own_;
  std::deque<Example> ready_;
  std::string fault_;
  bool has_ended_ = false;
};

}  // namespace

SampledSource::SampledSource(const ExampleSource& source, int64_t most) : source_(source) {
  // The start of data that is sorted would say little of the rest.
  const bool can_shuffle = source.repeats() && source.size();
  Cursor cursor = source.open(can_shuffle ? std::optional<uint32_t>(0) : std::nullopt);
  while (cursor && sample_.size() < most) {
    std::optional<Example> example = cursor();
    if (example) sample_.add(std::move(*example));
    if (!example) cursor = nullptr;
  }
  if (sample_.size() == 0) {
    throw UserError("the data has no examples",
                    "Give some. A generator is empty once it has been read: make another.");
  }
  if (!source.repeats()) rest_ = std::move(cursor);
}

Cursor SampledSource::open(std::optional<uint32_t> shuffle_key) const {
  if (repeats()) return source_.open(shuffle_key);
  return [first = sample_.open(std::nullopt), rest = std::exchange(rest_, nullptr)] {
    std::optional<Example> example = first();
    return example || !rest ? example : rest();
  };
}

Cursor SampledSource::open_epoch(int64_t epoch, uint32_t shuffle_key) const {
  return repeats() ? source_.open_epoch(epoch, shuffle_key) : open(std::nullopt);
}

Cursor SharedSource::open(std::optional<uint32_t> shuffle_key) const {
  return share([=, this] { return source_.open(shuffle_key); });
}

Cursor SharedSource::open_epoch(int64_t epoch, uint32_t shuffle_key) const {
  return share([=, this] { return source_.open_epoch(epoch, shuffle_key); });
}

Cursor SharedSource::share(std::function<Cursor()> open_own) const {
  return workers_.size() == 1 ? open_own() : SharedPass(std::move(open_own), workers_);
}

std::vector<Example> read_all(const ExampleSource& source) {
  std::vector<Example> all;
  const Cursor cursor = source.open(std::nullopt);
  while (std::optional<Example> example = cursor()) all.push_back(std::move(*example));
  return all;
}

}  // namespace quadriga
