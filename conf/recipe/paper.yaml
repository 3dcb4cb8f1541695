# The equations of Choi et al., as printed.
name: paper
