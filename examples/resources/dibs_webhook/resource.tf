variable "chat_url" {
  description = "The incoming webhook of a chat channel."
  type        = string
  sensitive   = true
}

resource "dibs_project" "vision" {
  name = "vision"
}

resource "dibs_webhook" "chat" {
  name    = "vision-chat"
  url     = var.chat_url
  project = dibs_project.vision.name
  events  = ["granted", "expiring", "expired", "preempted", "degraded"]
}
