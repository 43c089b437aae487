# By name or id. The secret cannot be imported.
terraform import dibs_token.ci speech-ci
