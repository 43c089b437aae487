# By id, or by the name that all settings have.
terraform import dibs_settings.this settings
