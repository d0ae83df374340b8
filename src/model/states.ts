/** Ironic's provisioning state machine. What a state allows, how long it may last and where it leads all stand here. */

export type StateEvent =
  | 'abort'
  | 'adopt'
  | 'clean'
  | 'delete'
  | 'deploy'
  | 'done'
  | 'fail'
  | 'hold'
  | 'inspect'
  | 'manage'
  | 'provide'
  | 'rebuild'
  | 'rescue'
  | 'resume'
  | 'service'
  | 'unhold'
  | 'unrescue'
  | 'wait';

/** The kinds of work that wait for a machine to call back. Each has a time-out of its own. */
export type Activity = 'deploy' | 'clean' | 'inspect' | 'rescue' | 'service';

interface Rule<State> {
  /** `working` and `waiting` have a run under way, `held` has a paused one, and the others have none. */
  readonly phase: 'stable' | 'working' | 'waiting' | 'held' | 'failed';
  /** Where the state leads if all goes well. */
  readonly target?: State;
  readonly activity?: Activity;
  /** `update`: the node may be edited though the state is not stable. `delete`: it may be deleted. */
  readonly allows?: readonly ('update' | 'delete')[];
  readonly on: Readonly<Partial<Record<StateEvent, State>>>;
}

/** Has the compiler check that every transition leads to a state of the table. */
const table = <State extends string>(rules: Record<State, Rule<NoInfer<State>>>): Record<State, Rule<State>> => rules;

export const STATES = table({
  enroll: { phase: 'stable', allows: ['delete'], on: { manage: 'verifying' } },
  verifying: { phase: 'working', target: 'manageable', allows: ['update'], on: { done: 'manageable', fail: 'enroll' } },
  manageable: {
    phase: 'stable',
    allows: ['delete'],
    on: { provide: 'cleaning', clean: 'cleaning', inspect: 'inspecting', adopt: 'adopting' },
  },
  available: { phase: 'stable', allows: ['delete'], on: { deploy: 'deploying', manage: 'manageable' } },
  active: {
    phase: 'stable',
    on: { rebuild: 'deploying', delete: 'deleting', rescue: 'rescuing', service: 'servicing' },
  },
  error: { phase: 'stable', on: { rebuild: 'deploying', delete: 'deleting' } },
  deleting: { phase: 'working', target: 'available', on: { clean: 'cleaning', fail: 'error' } },

  deploying: {
    phase: 'working',
    target: 'active',
    activity: 'deploy',
    on: { done: 'active', fail: 'deploy failed', wait: 'wait call-back', hold: 'deploy hold' },
  },
  'wait call-back': {
    phase: 'waiting',
    target: 'active',
    activity: 'deploy',
    on: { resume: 'deploying', fail: 'deploy failed', abort: 'deploy failed', hold: 'deploy hold', delete: 'deleting' },
  },
  'deploy hold': {
    phase: 'held',
    target: 'active',
    activity: 'deploy',
    on: { unhold: 'wait call-back', abort: 'deploy failed' },
  },
  'deploy failed': {
    phase: 'failed',
    target: 'active',
    allows: ['update'],
    on: { deploy: 'deploying', rebuild: 'deploying', delete: 'deleting' },
  },

  cleaning: {
    phase: 'working',
    target: 'available',
    activity: 'clean',
    on: { done: 'available', manage: 'manageable', fail: 'clean failed', wait: 'clean wait', hold: 'clean hold' },
  },
  'clean wait': {
    phase: 'waiting',
    target: 'available',
    activity: 'clean',
    on: { resume: 'cleaning', fail: 'clean failed', abort: 'clean failed', hold: 'clean hold' },
  },
  'clean hold': {
    phase: 'held',
    target: 'available',
    activity: 'clean',
    on: { unhold: 'clean wait', abort: 'clean failed' },
  },
  'clean failed': { phase: 'failed', target: 'available', allows: ['update'], on: { manage: 'manageable' } },

  inspecting: {
    phase: 'working',
    target: 'manageable',
    activity: 'inspect',
    allows: ['update'],
    on: { done: 'manageable', fail: 'inspect failed', wait: 'inspect wait' },
  },
  'inspect wait': {
    phase: 'waiting',
    target: 'manageable',
    activity: 'inspect',
    allows: ['update'],
    on: { resume: 'inspecting', done: 'manageable', fail: 'inspect failed', abort: 'inspect failed' },
  },
  'inspect failed': {
    phase: 'failed',
    target: 'manageable',
    allows: ['update'],
    on: { manage: 'manageable', inspect: 'inspecting' },
  },

  adopting: { phase: 'working', target: 'active', on: { done: 'active', fail: 'adopt failed' } },
  'adopt failed': {
    phase: 'failed',
    target: 'active',
    allows: ['update', 'delete'],
    on: { adopt: 'adopting', manage: 'manageable' },
  },

  rescuing: {
    phase: 'working',
    target: 'rescue',
    activity: 'rescue',
    on: { done: 'rescue', fail: 'rescue failed', wait: 'rescue wait' },
  },
  'rescue wait': {
    phase: 'waiting',
    target: 'rescue',
    activity: 'rescue',
    on: { resume: 'rescuing', fail: 'rescue failed', abort: 'rescue failed', delete: 'deleting' },
  },
  rescue: { phase: 'stable', on: { rescue: 'rescuing', unrescue: 'unrescuing', delete: 'deleting' } },
  'rescue failed': {
    phase: 'failed',
    target: 'rescue',
    allows: ['update'],
    on: { rescue: 'rescuing', unrescue: 'unrescuing', delete: 'deleting' },
  },
  unrescuing: { phase: 'working', target: 'active', on: { done: 'active', fail: 'unrescue failed' } },
  'unrescue failed': {
    phase: 'failed',
    target: 'active',
    allows: ['update'],
    on: { rescue: 'rescuing', unrescue: 'unrescuing', delete: 'deleting' },
  },

  servicing: {
    phase: 'working',
    target: 'active',
    activity: 'service',
    on: { done: 'active', fail: 'service failed', wait: 'service wait', hold: 'service hold' },
  },
  'service wait': {
    phase: 'waiting',
    target: 'active',
    activity: 'service',
    on: {
      resume: 'servicing',
      fail: 'service failed',
      abort: 'service failed',
      hold: 'service hold',
      delete: 'deleting',
    },
  },
  'service hold': {
    phase: 'held',
    target: 'active',
    activity: 'service',
    allows: ['update'],
    on: { service: 'servicing', unhold: 'service wait', fail: 'service failed', abort: 'service failed' },
  },
  'service failed': {
    phase: 'failed',
    target: 'active',
    allows: ['update'],
    on: {
      service: 'servicing',
      rescue: 'rescuing',
      wait: 'service wait',
      hold: 'service hold',
      delete: 'deleting',
      abort: 'active',
    },
  },
});

export type State = keyof typeof STATES;

export const STATE_NAMES = Object.keys(STATES) as [State, ...State[]];

export const accepts = (state: State, event: StateEvent): boolean => event in STATES[state].on;

export const allows = (state: State, action: 'update' | 'delete'): boolean =>
  STATES[state].allows?.includes(action) || (action === 'update' && STATES[state].phase === 'stable');

export const isBusy = (state: State): boolean => ['working', 'waiting'].includes(STATES[state].phase);

export const hasRun = (state: State): boolean => isBusy(state) || STATES[state].phase === 'held';

/** Whether an agent may look the node up: only while work that boots one is under way. */
export const expectsAgent = (state: State): boolean => hasRun(state) && STATES[state].activity !== undefined;
