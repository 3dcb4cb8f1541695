name: maxlogit
