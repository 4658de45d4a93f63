CREATE TABLE `accounts` (
	`id` text PRIMARY KEY NOT NULL,
	`role` text NOT NULL,
	`granted` integer DEFAULT false NOT NULL,
	`blocked` integer DEFAULT false NOT NULL,
	`name` text,
	`address` text,
	`daily_messages` integer,
	`daily_micros` integer,
	`welcomed` integer DEFAULT false NOT NULL,
	`trial_ends_at` integer,
	`expiry_step` text,
	`expiry_due_at` integer,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `accounts_by_role` ON `accounts` (`role`,`trial_ends_at`);--> statement-breakpoint
CREATE INDEX `accounts_expiring` ON `accounts` (`expiry_due_at`) WHERE expiry_due_at IS NOT NULL;--> statement-breakpoint
CREATE TABLE `alerts` (
	`key` text PRIMARY KEY NOT NULL,
	`text` text NOT NULL,
	`told` integer DEFAULT false NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `alerts_by_time` ON `alerts` (`told`,`created_at`);--> statement-breakpoint
CREATE TABLE `invitations` (
	`id` text PRIMARY KEY NOT NULL,
	`role` text NOT NULL,
	`claim` integer DEFAULT false NOT NULL,
	`note` text,
	`expires_at` integer NOT NULL,
	`revoked` integer DEFAULT false NOT NULL,
	`account_id` text,
	`used_by` text,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `invitations_by_time` ON `invitations` (`created_at`);--> statement-breakpoint
CREATE INDEX `invitations_claims` ON `invitations` (`used_by`) WHERE claim;--> statement-breakpoint
CREATE TABLE `ledger` (
	`id` text PRIMARY KEY NOT NULL,
	`account_id` text NOT NULL,
	`trial` integer NOT NULL,
	`kind` text NOT NULL,
	`turn_id` integer,
	`day` text NOT NULL,
	`micros` integer NOT NULL,
	`held_until` integer,
	`estimated` integer NOT NULL,
	`model` text,
	`input_tokens` integer,
	`output_tokens` integer,
	`quantity` real,
	`ms` integer,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `ledger_held` ON `ledger` (`held_until`) WHERE held_until IS NOT NULL;--> statement-breakpoint
CREATE INDEX `ledger_by_turn` ON `ledger` (`turn_id`) WHERE turn_id IS NOT NULL;--> statement-breakpoint
CREATE INDEX `ledger_by_day` ON `ledger` (`day`);--> statement-breakpoint
CREATE TABLE `rates` (
	`sender` text PRIMARY KEY NOT NULL,
	`minute` integer NOT NULL,
	`count` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `usage` (
	`scope` text NOT NULL,
	`day` text NOT NULL,
	`messages` integer DEFAULT 0 NOT NULL,
	`micros` integer DEFAULT 0 NOT NULL,
	`executions` integer DEFAULT 0 NOT NULL,
	`stopped_by` text,
	`stopped_at` integer,
	PRIMARY KEY(`scope`, `day`)
);
--> statement-breakpoint
CREATE TABLE `conversations` (
	`key` text PRIMARY KEY NOT NULL,
	`workspace_id` text NOT NULL,
	`parent_key` text,
	`parent_call` text,
	`model` text,
	`context_after` integer DEFAULT 0 NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `conversations_by_workspace` ON `conversations` (`workspace_id`);--> statement-breakpoint
CREATE INDEX `conversations_by_parent` ON `conversations` (`parent_key`) WHERE parent_key IS NOT NULL;--> statement-breakpoint
CREATE TABLE `inbox` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`dedupe_key` text NOT NULL,
	`conversation_key` text NOT NULL,
	`account_id` text NOT NULL,
	`route` text NOT NULL,
	`body` text,
	`attachments` text,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `inbox_dedupe_key_unique` ON `inbox` (`dedupe_key`);--> statement-breakpoint
CREATE INDEX `inbox_by_conversation` ON `inbox` (`conversation_key`,`created_at`);--> statement-breakpoint
CREATE INDEX `inbox_waiting` ON `inbox` (`conversation_key`,`id`) WHERE body IS NOT NULL;--> statement-breakpoint
CREATE INDEX `inbox_taken` ON `inbox` (`created_at`) WHERE body IS NULL;--> statement-breakpoint
CREATE TABLE `transcript` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`conversation_key` text NOT NULL,
	`turn_id` integer,
	`slot` text NOT NULL,
	`body` text NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `transcript_slots` ON `transcript` (`conversation_key`,`slot`);--> statement-breakpoint
CREATE INDEX `transcript_in_order` ON `transcript` (`conversation_key`,`id`);--> statement-breakpoint
CREATE TABLE `turns` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`conversation_key` text NOT NULL,
	`account_id` text NOT NULL,
	`route` text NOT NULL,
	`message_id` integer,
	`asker_id` text,
	`trigger` text,
	`tainted` integer DEFAULT false NOT NULL,
	`status` text NOT NULL,
	`holder` text NOT NULL,
	`lease_until` integer NOT NULL,
	`failures` integer DEFAULT 0 NOT NULL,
	`error` text,
	`created_at` integer NOT NULL,
	`ended_at` integer,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `turns_one_running` ON `turns` (`conversation_key`) WHERE status = 'running';--> statement-breakpoint
CREATE INDEX `turns_by_trigger` ON `turns` (`trigger`) WHERE "trigger" IS NOT NULL;--> statement-breakpoint
CREATE INDEX `turns_by_time` ON `turns` (`created_at`);--> statement-breakpoint
CREATE INDEX `turns_by_conversation` ON `turns` (`conversation_key`);--> statement-breakpoint
CREATE TABLE `credentials` (
	`id` text PRIMARY KEY NOT NULL,
	`kind` text NOT NULL,
	`workspace_id` text NOT NULL,
	`identity` text NOT NULL,
	`label` text NOT NULL,
	`expires_at` integer,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `credentials_by_workspace` ON `credentials` (`workspace_id`,`kind`);--> statement-breakpoint
CREATE INDEX `credentials_expiring` ON `credentials` (`expires_at`) WHERE expires_at IS NOT NULL;--> statement-breakpoint
CREATE TABLE `deployment` (
	`name` text PRIMARY KEY NOT NULL,
	`value` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `files` (
	`workspace_id` text NOT NULL,
	`path` text NOT NULL,
	`blob` text NOT NULL,
	`size` integer NOT NULL,
	`updated_at` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `path`),
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `files_by_blob` ON `files` (`blob`);--> statement-breakpoint
CREATE TABLE `kept_blobs` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`workspace_id` text NOT NULL,
	`path` text,
	`blob` text NOT NULL,
	`size` integer NOT NULL,
	`created_at` integer NOT NULL,
	`expires_at` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `kept_blobs_by_path` ON `kept_blobs` (`workspace_id`,`path`);--> statement-breakpoint
CREATE INDEX `kept_blobs_by_blob` ON `kept_blobs` (`blob`);--> statement-breakpoint
CREATE INDEX `kept_blobs_by_expiry` ON `kept_blobs` (`expires_at`);--> statement-breakpoint
CREATE TABLE `mcp_servers` (
	`key` text PRIMARY KEY NOT NULL,
	`tools` text NOT NULL,
	`stale_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `distillations` (
	`workspace_id` text PRIMARY KEY NOT NULL,
	`succeeded_at` integer DEFAULT 0 NOT NULL,
	`not_before` integer NOT NULL,
	`attempts` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE TABLE `notes` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`workspace_id` text NOT NULL,
	`dedupe_key` text NOT NULL,
	`text` text NOT NULL,
	`day` text NOT NULL,
	`time` text NOT NULL,
	`distilled` integer DEFAULT false NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `notes_dedupe_key_unique` ON `notes` (`dedupe_key`);--> statement-breakpoint
CREATE INDEX `notes_by_day` ON `notes` (`workspace_id`,`day`);--> statement-breakpoint
CREATE INDEX `notes_fresh` ON `notes` (`workspace_id`,`id`) WHERE distilled = 0;--> statement-breakpoint
CREATE INDEX `notes_distilled` ON `notes` (`created_at`) WHERE distilled = 1;--> statement-breakpoint
CREATE TABLE `outbox` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`dedupe_key` text NOT NULL,
	`conversation_key` text NOT NULL,
	`route` text NOT NULL,
	`part` text,
	`status` text DEFAULT 'unsent' NOT NULL,
	`due_at` integer DEFAULT 0 NOT NULL,
	`alarm_at` integer,
	`attempts` integer DEFAULT 0 NOT NULL,
	`error` text,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `outbox_dedupe_key_unique` ON `outbox` (`dedupe_key`);--> statement-breakpoint
CREATE INDEX `outbox_unsent` ON `outbox` (`conversation_key`,`id`) WHERE status = 'unsent';--> statement-breakpoint
CREATE INDEX `outbox_settled` ON `outbox` (`created_at`) WHERE status <> 'unsent';--> statement-breakpoint
CREATE TABLE `questions` (
	`id` text PRIMARY KEY NOT NULL,
	`conversation_key` text NOT NULL,
	`turn_id` integer NOT NULL,
	`tool` text NOT NULL,
	`options` text,
	`decision` text,
	`answer` text,
	`expires_at` integer NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `questions_by_conversation` ON `questions` (`conversation_key`,`decision`);--> statement-breakpoint
CREATE TABLE `sandbox_commands` (
	`workspace_id` text NOT NULL,
	`call_key` text NOT NULL,
	`disk_id` text NOT NULL,
	`created_at` integer NOT NULL,
	PRIMARY KEY(`workspace_id`, `call_key`),
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE TABLE `sandboxes` (
	`workspace_id` text NOT NULL,
	`provider` text NOT NULL,
	`machine_id` text,
	`holder` text NOT NULL,
	`held_until` integer NOT NULL,
	`paid_until` integer DEFAULT 0 NOT NULL,
	PRIMARY KEY(`workspace_id`, `provider`),
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE TABLE `slack_installations` (
	`team_id` text PRIMARY KEY NOT NULL,
	`enterprise_id` text,
	`bot_user_id` text NOT NULL,
	`installer_id` text NOT NULL,
	`sealed_token` text NOT NULL,
	`sealed_refresh_token` text,
	`expires_at` integer,
	`refreshing_until` integer DEFAULT 0 NOT NULL,
	`created_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `slack_previews` (
	`thread` text NOT NULL,
	`ts` text NOT NULL,
	`turn_id` integer NOT NULL,
	PRIMARY KEY(`thread`, `ts`)
);
--> statement-breakpoint
CREATE TABLE `telegram_migrations` (
	`chat_id` text PRIMARY KEY NOT NULL,
	`former_chat_id` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `telegram_previews` (
	`place` text PRIMARY KEY NOT NULL,
	`message_id` integer,
	`due_at` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `hooks` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`workspace_id` text NOT NULL,
	`conversation_key` text NOT NULL,
	`account_id` text NOT NULL,
	`asker_id` text,
	`route` text NOT NULL,
	`text` text NOT NULL,
	`created_at` integer NOT NULL,
	`token_hash` text NOT NULL,
	`sealed_secret` text,
	`deliveries` integer DEFAULT 0 NOT NULL,
	`hour_start` integer DEFAULT 0 NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `hooks_token_hash_unique` ON `hooks` (`token_hash`);--> statement-breakpoint
CREATE INDEX `hooks_by_workspace` ON `hooks` (`workspace_id`);--> statement-breakpoint
CREATE INDEX `hooks_by_account` ON `hooks` (`account_id`);--> statement-breakpoint
CREATE INDEX `hooks_by_conversation` ON `hooks` (`conversation_key`);--> statement-breakpoint
CREATE TABLE `schedules` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`workspace_id` text NOT NULL,
	`conversation_key` text NOT NULL,
	`account_id` text NOT NULL,
	`asker_id` text,
	`route` text NOT NULL,
	`text` text NOT NULL,
	`created_at` integer NOT NULL,
	`dedupe_key` text NOT NULL,
	`kind` text NOT NULL,
	`cron` text,
	`time_zone` text NOT NULL,
	`next_at` integer NOT NULL,
	`alarm_at` integer,
	`paused_because` text,
	`active_since` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade,
	FOREIGN KEY (`conversation_key`) REFERENCES `conversations`(`key`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE UNIQUE INDEX `schedules_dedupe_key_unique` ON `schedules` (`dedupe_key`);--> statement-breakpoint
CREATE INDEX `schedules_by_workspace` ON `schedules` (`workspace_id`);--> statement-breakpoint
CREATE INDEX `schedules_by_account` ON `schedules` (`account_id`);--> statement-breakpoint
CREATE INDEX `schedules_by_conversation` ON `schedules` (`conversation_key`);--> statement-breakpoint
CREATE INDEX `schedules_by_alarm` ON `schedules` (`alarm_at`) WHERE alarm_at IS NOT NULL;--> statement-breakpoint
CREATE TABLE `archives` (
	`id` text PRIMARY KEY NOT NULL,
	`workspace_id` text NOT NULL,
	`blob` text,
	`downloads` integer DEFAULT 0 NOT NULL,
	`expires_at` integer NOT NULL,
	FOREIGN KEY (`workspace_id`) REFERENCES `workspaces`(`id`) ON UPDATE no action ON DELETE cascade
);
--> statement-breakpoint
CREATE INDEX `archives_by_workspace` ON `archives` (`workspace_id`);--> statement-breakpoint
CREATE INDEX `archives_by_expiry` ON `archives` (`expires_at`);--> statement-breakpoint
CREATE TABLE `erased_workspaces` (
	`id` text PRIMARY KEY NOT NULL,
	`erased_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `erased_workspaces_by_time` ON `erased_workspaces` (`erased_at`);--> statement-breakpoint
CREATE TABLE `workspaces` (
	`id` text PRIMARY KEY NOT NULL,
	`account_id` text NOT NULL,
	`shared` integer NOT NULL,
	`person_id` text,
	`of_owner` integer DEFAULT false NOT NULL,
	`time_zone` text,
	`model` text,
	`erasures` integer DEFAULT 0 NOT NULL,
	`created_at` integer NOT NULL,
	FOREIGN KEY (`account_id`) REFERENCES `accounts`(`id`) ON UPDATE no action ON DELETE no action
);
--> statement-breakpoint
CREATE INDEX `workspaces_by_account` ON `workspaces` (`account_id`);--> statement-breakpoint
CREATE INDEX `workspaces_by_person` ON `workspaces` (`person_id`);