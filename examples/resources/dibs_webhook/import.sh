# By name or id. The secret cannot be imported, and stays as it is.
terraform import dibs_webhook.chat vision-chat
