// The bytes between a game and its host. Each platform has its own implementation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace metabalance::internal {

class Channel {
 public:
  virtual ~Channel() = default;

  // Whether Read would return at once.
  virtual bool Ready() = 0;
  // Blocks until there are bytes, and returns their count. Zero: the host has hung up.
  virtual std::size_t Read(char* buffer, std::size_t size) = 0;
  // Returns how many of the bytes were written. Zero: the host has hung up.
  virtual std::size_t Write(std::string_view bytes) = 0;
};

// Takes standard output for the protocol, and points the game's own at standard error. Null on failure.
std::unique_ptr<Channel> OpenStandardStreams();

// Null if nothing listens there.
std::unique_ptr<Channel> OpenLoopback(std::uint16_t port);

}  // namespace metabalance::internal
