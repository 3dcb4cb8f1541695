name: energy
temperature: 1.0
