# What every command shares: its output folder and its log.
defaults:
  - _self_

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-sweep
  # job.json holds the config. Hydra's own copy would overwrite that of a finished run.
  output_subdir: null
  job:
    name: oodlens
  job_logging:
    formatters:
      simple:
        format: "%(message)s"
    handlers:
      file:
        delay: true
    root:
      level: WARNING
      handlers: [console]
    loggers:
      oodlens:
        level: INFO
  help:
    template: |
      ${hydra.help.header}
      Options of each group (group=option):

      $APP_CONFIG_GROUPS
      Keys and their defaults (key=value; quote a list: 'data.ood=[a,b]'):

      $CONFIG
