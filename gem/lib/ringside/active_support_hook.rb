# frozen_string_literal: true

require 'active_support'
require 'active_support/notifications'
require 'ringside'

module Ringside
  # Puts each ActiveSupport notification on the timeline, and labels a controller's action as the
  # `endpoint`. A payload can hold secrets, so only names are taken from it.
  module ActiveSupportHook
    PUBLIC_EVENTS = /\A[^!]/
    DETAILS = { 'sql.active_record' => :name, 'render_template.action_view' => :identifier,
                'render_partial.action_view' => :identifier }.freeze
    private_constant :PUBLIC_EVENTS, :DETAILS

    @users = 0

    class << self
      # Calls nest, with one subscription among them.
      def enable
        @users += 1
        @subscription = ActiveSupport::Notifications.subscribe(PUBLIC_EVENTS, self) if @users == 1
      end

      def disable
        @users -= 1
        ActiveSupport::Notifications.unsubscribe(@subscription) if @users.zero?
      end

      # ActiveSupport calls these two.
      def start(event, _id, payload)
        details = payload.is_a?(Hash) ? payload : {}
        name = [event, DETAILS[event]&.then { |key| details[key] }].compact.join(' ')
        open_events << [name, label_endpoint(event, details)]
        Ringside.mark_begin(name)
      end

      def finish(_event, _id, _payload)
        name, outer_labels = open_events.pop
        Ringside.mark_end(name) if name
        Ringside.label(outer_labels) if outer_labels
      end

      private

      def open_events
        Thread.current[:ringside_events] ||= []
      end

      def label_endpoint(event, details)
        return unless event == 'process_action.action_controller'

        Context.current.swap_labels(endpoint: "#{details[:controller]}##{details[:action]}")
      end
    end
  end
end
