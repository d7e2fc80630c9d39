#include "quadriga/parallel/watch.h"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// Time is counted in ticks, which do not pass while the whole job is suspended.
constexpr std::chrono::milliseconds kTick{200};
constexpr int kSilentTicks = Watch::kLongestSilence / kTick;
constexpr int kLingeringTicks = 8;

constexpr int64_t kLeft = int64_t{1} << 50;  // added to a member's count of heartbeats
const std::string kFailureKey = "failure";

std::string encode(const Failure& failure) { return cat(failure.status, " ", failure.message); }

Failure decode(const std::string& text) {
  return {text.substr(text.find(' ') + 1), std::stoi(text)};
}

}  // namespace

class Watch::Shared {
  // Counts the ticks since a number last changed.
  struct Silence {
    int64_t last = 0;
    int ticks = 0;

    bool is_too_long(int64_t now) {
      ticks = std::exchange(last, now) == now ? ticks + 1 : 0;
      return ticks > kSilentTicks;
    }
  };

 public:
  Shared(const Store& store, Members members, std::function<void(const Failure&)> on_failure)
      : store_(store.reconnect().under("watch")),
        members_(std::move(members)),
        on_failure_(std::move(on_failure)) {}

  void beat() {
    std::optional<Failure> first;
    try {
      while (!round(first)) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, kTick);
      }
    } catch (const std::exception&) {
      if (!first)
        first =
            Failure{cat("lost contact with the launcher or with ", name_of(0)), kLostWorkerStatus};
    }
    end(first);
  }

  // A call over a link that is cut does not return.
  void guard() {
    for (Silence silence; !silence.is_too_long(rounds_);) {
      std::unique_lock lock(mutex_);
      if (changed_.wait_for(lock, kTick, [&] { return ended_; })) return;
    }
    end(no_word_from(0));
  }

  std::optional<Failure> leave(const std::optional<Failure>& own) {
    std::unique_lock lock(mutex_);
    const bool lost = own && own->status == kLostWorkerStatus;
    if (lost && members_.count > 1) {
      changed_.wait_for(lock, kLongestSilence + 5 * kTick, [&] { return ended_; });
    }
    leaving_ = true;
    own_ = own;
    changed_.notify_all();
    changed_.wait(lock, [&] { return ended_; });
    const bool knows_better = own && (!first_ || (!lost && first_->status == kLostWorkerStatus));
    return knows_better ? own : first_;
  }

 private:
  std::string name_of(int member) const { return cat(members_.noun, " ", member); }

  Failure no_word_from(int member) const {
    return {cat("lost contact with ", name_of(member), ": no word for ", kLongestSilence.count(),
                " s\n  It, or the network, is down. Run the ",
                "same command again to go on from the latest checkpoint."),
            kLostWorkerStatus};
  }

  // Member 0 watches all others, and they watch it.
  bool others_have_left() {
    bool all = true;
    for (int other = 0; other < (members_.own == 0 ? members_.count : 1); ++other) {
      const int64_t beats = store_.add(name_of(other), 0);
      if (other == members_.own || beats >= kLeft) continue;
      if (silences_[other].is_too_long(beats)) {
        store_.set_if_absent(kFailureKey, encode(no_word_from(other)));
      } else {
        all = false;
      }
    }
    return all;
  }

  // True once this member's part is over.
  bool round(std::optional<Failure>& first) {
    std::unique_lock lock(mutex_);
    const bool leaving = leaving_;
    const std::optional<Failure> own = own_;
    lock.unlock();

    store_.add(name_of(members_.own), 1);
    if (own) store_.set_if_absent(kFailureKey, encode(*own));
    const bool last = others_have_left();
    if (store_.has(kFailureKey)) first = decode(store_.get(kFailureKey, ""));
    ++rounds_;
    if (!first && !leaving) return false;
    if (members_.own == 0) return last || (first && ++lingered_ > kLingeringTicks);
    store_.add(name_of(members_.own), kLeft);
    return true;
  }

  void end(const std::optional<Failure>& first) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(ended_, true)) return;
    first_ = first;
    if (first && !leaving_) on_failure_(*first);
    changed_.notify_all();
  }

  // For the beating thread alone.
  Store store_;
  std::map<int, Silence> silences_;
  int lingered_ = 0;

  const Members members_;
  const std::function<void(const Failure&)> on_failure_;
  std::atomic<int64_t> rounds_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool leaving_ = false;
  bool ended_ = false;
  std::optional<Failure> own_;
  std::optional<Failure> first_;
};

Watch::Watch(const Store& store, const Members& members,
             std::function<void(const Failure&)> on_failure)
    : shared_(std::make_shared<Shared>(store, members, std::move(on_failure))) {
  std::thread(&Shared::beat, shared_).detach();
  if (members.count > 1) std::thread(&Shared::guard, shared_).detach();
}

std::optional<Failure> Watch::leave(const std::optional<Failure>& own) {
  return shared_->leave(own);
}

}  // namespace quadriga
