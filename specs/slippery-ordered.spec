# The slippery grid, where p must be visited before t.
state row in 0..9
state col in 0..9

input move in {0, 1, 2, 3}  # right, up, left, down

# The move is the intended one 85% of the time, and else to a random one of the four neighbours.
noise slip ~ choice(-1: 0.85, 0: 0.0375, 1: 0.0375, 2: 0.0375, 3: 0.0375)

region t = row >= 8 and col >= 8
region u = (row in [3, 4] and col in [2, 7]) or (row == 7 and col >= 6) or (row >= 7 and col == 3)
region p = row <= 1 and col == 9

plant map {
  let way = if slip < 0 then move else slip
  let down = if way == 3 then 1 else if way == 1 then -1 else 0
  let right = if way == 0 then 1 else if way == 2 then -1 else 0
  next row = if t or u then row else clip(row + down, 0, 9)
  next col = if t or u then col else clip(col + right, 0, 9)
}

start row == 0 and col == 0
spec ltl F t & G (t -> G t) & G (u -> G u) & (!t U p)
