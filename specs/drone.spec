# A point mass flies through a window, over a block and past a mast: 6 states and 1.1e9 cells.
state x  in [0, 10] cells 50
state y  in [0, 10] cells 50
state z  in [0, 10] cells 50
state vx in [-2.1, 2.1] cells 21
state vy in [-2.1, 2.1] cells 21
state vz in [-2.1, 2.1] cells 21

input ax in [-1, 1] levels 5
input ay in [-1, 1] levels 5
input az in [-1, 1] levels 5

plant ode period 0.7 {
  x' = vx;  vx' = ax
  y' = vy;  vy' = ay
  z' = vz;  vz' = az
}

region wall  = x in [3.05, 3.55] and not (y in [5.9, 9.1] and z in [0.9, 4.1])
region block = x in [5.45, 6.95] and z <= 4.95
region mast  = x in [7.45, 7.95] and y in [4.45, 4.95]
region slow  = abs(vx) <= 0.5 and abs(vy) <= 0.5 and abs(vz) <= 0.5
region pad   = x in [8, 9.6] and y in [0.4, 2] and z in [0.4, 2] and slow

abstraction sound
start x in [1, 1.5] and y in [1, 1.5] and z in [8, 8.5] and slow
spec reach pad avoid wall or block or mast
