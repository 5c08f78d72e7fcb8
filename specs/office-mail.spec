# Bring the mail to the office.
# The Office world of Toro Icarte and others' reward machines: twelve rooms of 3 by 3 cells.
state x in 0..11
state y in 0..8

input move in {0, 1, 2, 3}  # up, right, down, left

plant map {
  let to_x = x + (if move == 1 then 1 else if move == 3 then -1 else 0)
  let to_y = y + (if move == 0 then 1 else if move == 2 then -1 else 0)
  let side_door = (y == 1 or y == 7) and to_x in [0, 11]
  let upper_door = y + to_y == 11 and x - 3*floor(x/3) == 1
  let lower_door = y + to_y == 5 and (x == 1 or x == 10)
  next x = if floor(to_x/3) == floor(x/3) or side_door then to_x else x
  next y = if floor(to_y/3) == floor(y/3) or upper_door or lower_door then to_y else y
}

region mail = x == 7 and y == 4
region office = x == 4 and y == 4
region plants = ((x == 4 or x == 7) and (y == 1 or y == 7)) or ((x == 1 or x == 10) and y == 4)

start x == 2 and y == 1
spec machine {
  from empty to carrying when mail
  from carrying to done when office reward 1
} avoid plants
