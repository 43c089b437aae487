# By id, or by name.
terraform import dibs_project.vision vision
