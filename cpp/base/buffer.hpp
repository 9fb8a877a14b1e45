// Memory that the kernels can use: aligned, and with slack behind it.
#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <span>

#include "simd/kernels.hpp"

namespace facescan {

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::span<const T> values) { std::copy(values.begin(), values.end(), room_for(values.size())); }

  // New memory is zero. Contents last until the buffer has to grow.
  T* room_for(size_t count) {
    if (!data_ || count > capacity_) {
      const size_t padded = count + kSlackBytes / sizeof(T);
      data_.reset();
      data_.reset(static_cast<T*>(::operator new(padded * sizeof(T), kAlignment)));
      std::fill_n(data_.get(), padded, T{});
      capacity_ = count;
    }
    return data_.get();
  }

  T* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(T* memory) const { ::operator delete(memory, kAlignment); }
  };
  std::unique_ptr<T, Free> data_;
  size_t capacity_ = 0;
};

}  // namespace facescan
