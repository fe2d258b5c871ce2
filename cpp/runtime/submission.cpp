#include "runtime/submission.h"

#include "runtime/graph.h"

namespace cujit::runtime {

void Submission::attachToGraph() {
  Stream& stream = queue.stream;
  Graph* graph = Graph::beingRecorded(stream.context);
  for (Buffer* buffer : buffers) {
    keepers.push_back(buffer->shared_from_this());
    if (graph)
      graph->addBuffer(*buffer);
  }
  stream.context.device.attachToCapture(
      stream.handle, std::make_shared<std::vector<Keeper>>(keepers.begin(), keepers.end()));
}

void Submission::noteUses() {
  if (capturing)
    return;
  Stream& stream = queue.stream;
  const Ticket ticket = stream.issueTicket();
  for (Buffer* buffer : buffers)
    buffer->noteUse(stream, ticket, queue.isNamed);
  if (stream.origin == Stream::Origin::Foreign && !buffers.empty())
    stream.placeFence(ticket);
  if (!keepers.empty())
    stream.keepAlive(ticket, std::make_shared<decltype(keepers)>(std::move(keepers)));
}

} // namespace cujit::runtime
