// Quarter turns, counted clockwise as the picture shows them.
#pragma once

#include <cstring>
#include <utility>

namespace facescan {

constexpr int kTurns = 4;

constexpr int turning_back(int turn) { return (kTurns - turn) % kTurns; }

// Across and down, after the turn.
template <class T>
constexpr std::pair<T, T> turned(T across, T down, int turn) {
  if (turn & 1) across = -std::exchange(down, across);
  return turn & 2 ? std::pair<T, T>{-across, -down} : std::pair{across, down};
}

// Copies a square of cells, turned 1 to 3 times. `row_start(row)` says where a row begins, in both the source and the
// result.
template <class T, class RowStart>
void turn_square(const T* source, int side, int values_per_cell, int turn, RowStart row_start, T* result) {
  for (int row = 0; row < side; ++row) {
    const int line = turn == 1 ? row : side - 1 - row;  // the row or column of the source that becomes this row
    T* cell = result + row_start(row);
    for (int column = 0; column < side; ++column, cell += values_per_cell) {
      const int step = turn == 3 ? column : side - 1 - column;
      const T* from =
          source + (turn == 2 ? row_start(line) + step * values_per_cell : row_start(step) + line * values_per_cell);
      std::memcpy(cell, from, values_per_cell * sizeof(T));
    }
  }
}

}  // namespace facescan
