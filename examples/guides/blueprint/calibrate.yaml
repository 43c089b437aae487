spec_version: 2
workflow:
  scope: env

grains:
  calibrate:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - echo calibrated {{ .resources.scopes[0].instance }} >> session.log
