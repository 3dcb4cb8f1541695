name: odin
temperature: 1000.0
epsilon: 0.0 # the input step, in pixels scaled to [0, 1]
