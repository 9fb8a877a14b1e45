// Quarter turns, counted clockwise as the picture shows them.
#pragma once

#include <array>
#include <cstring>
#include <utility>

namespace facescan {

constexpr int kTurns = 4, kLargestTurnedSide = 64;

constexpr int turning_back(int turn) { return (kTurns - turn) % kTurns; }

// Across and down, after the turn.
template <class T>
constexpr std::pair<T, T> turned(T across, T down, int turn) {
  if (turn & 1) across = -std::exchange(down, across);
  return turn & 2 ? std::pair<T, T>{-across, -down} : std::pair{across, down};
}

// Copies a square of cells, turned 1 to 3 times. `row_start(row)` says where a row begins, in both the source and the
// result. A `Count` that is a constant makes each cell one move.
template <class T, class Count, class RowStart>
void turn_square(const T* source, int side, Count values_per_cell, int turn, RowStart row_start, T* result) {
  // A cell's place in the source is the sum of one term for its row in the result and one for its column.
  const auto term = [&](int index, bool is_row, bool backwards) {
    if (backwards) index = side - 1 - index;
    return is_row ? row_start(index) : index * values_per_cell;
  };
  std::array<int, kLargestTurnedSide> column_terms;
  for (int column = 0; column < side; ++column) column_terms[column] = term(column, turn != 2, turn != 3);
  for (int row = 0; row < side; ++row) {
    const T* const from = source + term(row, turn == 2, turn != 1);
    T* const to = result + row_start(row);
    for (int column = 0; column < side; ++column)
      std::memcpy(to + column * values_per_cell, from + column_terms[column], values_per_cell * sizeof(T));
  }
}

}  // namespace facescan
